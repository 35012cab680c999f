"""What is said only of images."""

from fitgap.study.records import Study
from fitgap.wording import joined

_FAMILIES = {
    "crop": "shifts and zooms",
    "mirror": "mirroring",
    "turn": "turning over",
    "rotate": "slight rotation",
    "elastic": "elastic distortion",
    "recolour": "recolouring",
}


def family(name: str) -> str:
    return _FAMILIES[name]


def families(study: Study) -> str:
    """Which kinds of augmentation were used, and why."""
    assert study.images
    if not (found := study.images.families):
        return "Augmentation was switched off."
    if study.images.preset:
        kinds = joined([family(each.name) for each in found])
        return f"The {study.images.preset} preset augments by {kinds}."
    alike: dict[tuple[bool, str], list[str]] = {}
    for each in sorted(found, key=lambda each: (not each.kept, -(each.gain or 0))):
        alike.setdefault((each.kept, each.reading), []).append(family(each.name))
    clauses = [
        f"{joined(names)} {reading.replace('changes', 'changed')}{'' if kept else ' (left out)'}"
        for (kept, reading), names in alike.items()
    ]
    return f"On validation images, {'; '.join(clauses)}."


def next_step(study: Study, learnt_nothing: bool) -> str:
    if learnt_nothing:
        return (
            "The model does not clearly beat a constant guess. Check the labels, and whether the "
            "classes can be told apart at this --image-size."
        )
    for finding in study.findings:
        if finding.code == "use_backbone" and study.final.test["error"] > 0.05:
            return f"{finding.message} {finding.fix}"
    if not study.final.test["error"]:
        return "No test image was misclassified. Try the model on images from another source."
    if study.final.train["loss"] < 0.8 * study.final.test["loss"]:
        return (
            "Look through the report's worst mistakes for wrong labels. After that, more images "
            "are the likeliest way to improve the model."
        )
    return "Little gap is left. Train longer with --effort thorough, or raise --image-size."
