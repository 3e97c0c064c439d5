# Turns one help text into the body of a man page's section.

BEGIN { last_text_line = -1 }

function escaped(text,    result, i, c) {
  for (i = 1; i <= length(text); i++) {
    c = substr(text, i, 1)
    result = result (c == "\\" ? "\\e" : c == "-" ? "\\-" : c == "'" ? "\\(aq" : c)
  }
  return "\\&" result
}

function end_examples() {
  if (in_examples) print ".fi\n.RE"
  in_examples = 0
}

# An option or a command, then two spaces or more, then its help.
function print_entry(line,    name) {
  name = line
  sub(/  .*/, "", name)
  print ".TP\n\\fB" escaped(name) "\\fR"
  line = substr(line, length(name) + 1)
  sub(/^ */, "", line)
  if (line != "") print escaped(line)
}

/^$/ { end_examples(); next }
/^Examples:$/ { print ".SS Examples\n.RS 2\n.nf"; in_examples = 1; next }
in_examples { sub(/^  /, ""); print escaped($0); next }
/^[A-Z].*:$/ { sub(/:$/, ""); print ".SS \"" escaped($0) "\""; next }
/^  [^ ]/ { print_entry(substr($0, 3)); next }
/^ / { sub(/^ */, ""); print escaped($0); next }
{ print (last_text_line == NR - 1 ? "" : ".PP\n") escaped($0); last_text_line = NR }
END { end_examples() }
