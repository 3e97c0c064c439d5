"""Presses Tab in real shells: python3 shells_test.py PREFIX, with oomsim installed under PREFIX."""
import os
import pty
import re
import select
import shlex
import signal
import sys
import tempfile
import unittest
from pathlib import Path

PREFIX = Path(sys.argv.pop(1)).resolve()
SHARE = shlex.quote(str(PREFIX / "share"))
BASH = ["bash", "--norc", "--noprofile"]
ZSH = ["zsh", "--no-rcs", "--emacs"]
COMPINIT = "autoload compinit; compinit -u"  # -u, as another user may own the files
SCENARIO = """return {
  options = { { "mode", "it: `touch ran`", choices = { "x $(touch ran)", "y:'z" } } },
  run = function() end,
}"""


class Shell:
    def __init__(self, command, folder):
        environment = {"PATH": f"{PREFIX}/bin:/usr/bin:/bin", "HOME": folder, "TERM": "dumb"}
        self.process, self.terminal = pty.fork()
        if self.process == 0:
            os.chdir(folder)
            os.execvpe(command[0], command, environment)

    def type(self, keys):
        """Returns all that the shell prints up to its next prompt."""
        os.write(self.terminal, keys.encode() + b"\n")
        printed = b""
        while not re.search(rb"\[end\].*READY ", printed, re.DOTALL):
            if not select.select([self.terminal], [], [], 60)[0]:
                raise TimeoutError(printed)
            printed += os.read(self.terminal, 65536)
        return printed.decode()

    def close(self):
        os.kill(self.process, signal.SIGKILL)
        os.waitpid(self.process, 0)
        os.close(self.terminal)


class Completes:
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.folder = Path(folder.name)
        (cls.folder / "my job.lua").write_text(SCENARIO)
        (cls.folder / "kept").mkdir()
        (cls.folder / "kept.txt").touch()
        cls.shell = Shell(cls.command, folder.name)
        cls.addClassCleanup(cls.shell.close)
        show = "show() { printf '<%s>' \"$@\"; printf '[%s]' end; }"
        cls.shell.type(f"PS1='REA''DY '; {cls.setup}; {show}; show")

    def expect(self, typed, *last_words):
        """Types a line, and then has the shell print its words in place of running it."""
        printed = self.shell.type(f"oomsim {typed}\x01show ")
        words = re.findall(r"<(.*?)>", printed[printed.rindex("<oomsim>") :])
        self.assertEqual(words[-len(last_words) :], list(last_words), printed)

    def test_commands_scenarios_and_options(self):
        self.expect("adv\ttraine\t--per_device_t\t", "advise", "trainer",
                    "--per_device_train_batch_size")
        self.expect("run repo\tgpt2-p\t1", "reports/gpt2-p100", "1")

    def test_values(self):
        self.expect("run train --gpu rtx409\t1", "rtx4090", "1")
        self.expect("run train --gpu=rtx409\t1", "--gpu=rtx4090", "1")
        self.expect("sweep train --vary preci\tfp32,bf16-\t1", "precision=fp32,bf16-true", "1")
        self.expect("run train --alloc-conf exp\tT\t1", "expandable_segments:True", "1")

    def test_files(self):
        self.expect("run my\t--mo\t", "my job.lua", "--mode")
        self.expect("run ~/my\t--mo\t", "--mode")
        self.expect("run train --lengths=kept.\t", "--lengths=kept.txt")
        self.expect("record --recordings ke\tx", "kept/x")

    def test_a_scenarios_text_stays_text(self):
        self.expect("run 'my job.lua' --mode x\t1", "x $(touch ran)", "1")
        self.expect("run 'my job.lua' --mode=y\t1", "--mode=y:'z", "1")
        self.expect("run 'my job.lua' --m\t\t\x17end", "end")
        self.assertFalse((self.folder / "ran").exists())

    def test_the_shell_takes_over_after_two_dashes(self):
        self.expect("record --gpu t4 -- sha256s\tkept.\t", "--", "sha256sum", "kept.txt")


class PlainBash(Completes, unittest.TestCase):
    command, setup = BASH, 'eval "$(oomsim completion bash)"'


class BashWithInstalledFile(Completes, unittest.TestCase):
    command = BASH
    setup = f"XDG_DATA_DIRS={SHARE}; . /usr/share/bash-completion/bash_completion"


class PlainZsh(Completes, unittest.TestCase):
    command, setup = ZSH, f'{COMPINIT}; eval "$(oomsim completion zsh)"'


class ZshWithInstalledFile(Completes, unittest.TestCase):
    command, setup = ZSH, f"fpath+=({SHARE}/zsh/site-functions); {COMPINIT}"


if __name__ == "__main__":
    unittest.main()
