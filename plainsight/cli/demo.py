from dataclasses import asdict
from pathlib import Path


def demo(*, out: Path, data: str = "generated", epochs: int = 12) -> None:
    """Run the paper's three stages and a keyed audit on small networks, beside a clean model.

    Args:
        out: The folder for the runs and for result.json.
        data: cifar10, cifar100, tiny-imagenet, or a path. Generated images need no download.
        epochs: How long each classifier trains.
    """
    from plainsight.callbacks.summary import summarise
    from plainsight.datamodules.loading import load_source
    from plainsight.files import write_json
    from plainsight.studies.demonstration import Demonstration, side_by_side

    load_source(data)  # Download and decode once, and where the user can see it.
    runs = Demonstration(data, out, epochs)
    side_by_side(runs.shadow, runs.clean_target)
    paper, audits = side_by_side(runs.paper_method, runs.keyed_method)

    result = {
        "version": 1,
        "marked_images": paper["marks"][0]["marked_images"],
        "clean": {"accuracy": paper["clean_accuracy"], "asr": paper["clean_asr"]},
        "marked": {"accuracy": paper["accuracy"], "asr": paper["asr"]},
        "cad": paper["cad"],
        "audit": {role: asdict(verdict) for role, verdict in audits.items()},
    }
    write_json(out / "result.json", result)
    print(summarise(paper))
    print("\nThe keyed audit, by labels alone, of a model trained on keyed marks and a clean one:")
    for role, verdict in audits.items():
        print(f"  {role:<8}{verdict}")
    if data == "generated":
        print("\nThese shapes say nothing of real images: try --data cifar10 with another --out.")
    print(f"\nWrote {out / 'result.json'}")
