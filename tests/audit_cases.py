"""What is planted in each script of the corpus, and what else that rightly brings."""

from pathlib import Path

CORPUS = Path(__file__).with_name("auditing") / "corpus"

MODES = "evaluated_in_train_mode", "trained_in_eval_mode"
DATA = "validation_augmented", "train_validation_overlap"
DROPOUT = "dropout_ignores_eval", "dropout_unused"
ADAM = "decay_coupled_with_adam", "decay_on_norm_or_bias"
ENDS = "no_validation", "last_weights_saved"
PLANTED = {
    "classic": (
        *(*MODES, *DATA, *DROPOUT, *ADAM, *ENDS, "dropout_on_output", "augmentation_repeats"),
        *(
            "decay_setting_ignored",
            "dropout_before_batchnorm",
            "one_draw_per_batch",
            "decay_negligible",
        ),
    ),
    "flat": (*MODES, *DATA, *ADAM, *ENDS, "dropout_on_output", "dropout_before_batchnorm"),
    "phases": (*MODES, *DATA, *DROPOUT, "augmentation_repeats", "decay_setting_ignored"),
    "with_lightning": (
        *(*MODES, *DATA, *DROPOUT, *ADAM, "dropout_on_output", "augmentation_repeats"),
        *("one_draw_per_batch", *ENDS),
    ),
    "with_trainer": (MODES[0], *DATA, *ENDS, "dropout_on_output", "decay_negligible"),
}
CASES = [(script, code) for script, codes in PLANTED.items() for code in ("", *codes)]
SUSPICIOUS = {
    name: {"monte_carlo_dropout": {MODES[0]}, "gan": {"no_validation"}}.get(name, set())
    for line in (CORPUS / "suspicious.py").read_text().split("def fit(")[1].splitlines()
    if line.startswith("def ") and (name := line[4:].partition("(")[0])
}


def expected(script, code):
    return {*ADAM} if code in ADAM and script != "classic" else {code} - {""}
