"""The job's TrainingArguments, in the spelling of the installed transformers."""
import dataclasses
import json
from typing import Any, Dict

import transformers

from .. import notes
from .job import Job

# None of these changes what the GPU holds.
QUIET = dict(
    output_dir="output",
    report_to="none",
    save_strategy="no",
    disable_tqdm=True,
    remove_unused_columns=False,
)
# The plan has settled what these mean for the recorded steps.
PLANNED = {"max_steps", "num_train_epochs", "eval_strategy", "eval_steps", "do_eval"}
# These need checkpoints, which the recording neither has nor writes.
OF_A_WHOLE_RUN = {"resume_from_checkpoint", "load_best_model_at_end", "do_predict"}
# The model's config and the sampler get these, where TrainingArguments lacks them.
ELSEWHERE = {"use_cache", "train_sampling_strategy", "group_by_length"}


def _given(job: Job, fields: Any) -> Dict[str, Any]:
    for name in job.description["training_fields"]:
        if name in job.chosen and name not in fields and name not in ELSEWHERE:
            notes.refuse(f"transformers {transformers.__version__} has no --{name}")
    given = {name: job[name] for name in job.chosen if name in fields and name not in PLANNED}
    for name, value in given.items():
        if isinstance(value, str) and value.startswith("{"):
            given[name] = json.loads(value)
    return given


def _passed_on(job: Job, fields: Any) -> Dict[str, Any]:
    """The job's keys that oomsim doesn't model."""
    values = {}
    for setting in job.description["passed_on"]:
        key = setting["key"]
        if key in fields and key not in OF_A_WHOLE_RUN:
            values[key] = json.loads(setting["json"])
        elif setting["must_pass"]:
            notes.refuse(f"{key} isn't in TrainingArguments; record your own command")
        else:
            notes.add(f"{key} was left out.")
    return values


def _sampling(job: Job, fields: Any) -> Dict[str, Any]:
    strategy = "group_by_length" if job["group_by_length"] else job["train_sampling_strategy"]
    if "batch_lengths" in job.description["data"]:
        strategy = "random"  # which the script replaces, since --seq gives the order
    if "train_sampling_strategy" in fields:
        return {"train_sampling_strategy": strategy}
    return {"group_by_length": strategy == "group_by_length"}


def make(job: Job) -> Any:
    generates = job["predict_with_generate"]
    kind = transformers.Seq2SeqTrainingArguments if generates else transformers.TrainingArguments
    fields = {field.name for field in dataclasses.fields(transformers.Seq2SeqTrainingArguments)}
    values = {**_given(job, fields), **_passed_on(job, fields), **_sampling(job, fields), **QUIET}
    values.update(seed=job["seed"], max_steps=job.description["steps"])
    for hook in job.hooks("add_arguments"):
        hook(job, values)
    own = {field.name for field in dataclasses.fields(kind)}
    return kind(**{name: value for name, value in values.items() if name in own})
