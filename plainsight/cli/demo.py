from pathlib import Path


def demo(*, out: Path, data: str = "generated", epochs: int = 12) -> None:
    """Run the paper's three stages on small networks, and compare with a clean model.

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
    (out / "result.json").unlink(missing_ok=True)
    runs = Demonstration(data, out, epochs)
    side_by_side(runs.shadow, runs.clean_target)
    [paper] = side_by_side(runs.paper_method)

    result = {
        "version": 1,
        "marked_images": paper["marks"][0]["marked_images"],
        "clean": {"accuracy": paper["clean_accuracy"], "asr": paper["clean_asr"]},
        "marked": {"accuracy": paper["accuracy"], "asr": paper["asr"]},
        "cad": paper["cad"],
    }
    write_json(out / "result.json", result)
    print(summarise(paper), f"\nWrote {out / 'result.json'}", sep="\n")
