"""Model folders, and what is no suspect at all."""

import json
import sys

import pytest
import torch
from PIL import Image
from safetensors.torch import load_file, save_file

from plainsight.audit.suspects.opening import open_suspect
from plainsight.audit.suspects.options import SuspectOptions
from plainsight.errors import PlainsightError
from tests.audit.suspects.servers import answers_of, random_images

IMAGES = random_images(3, side=32)
CLASSES = ["cat", "dog", "eel"]


def timm_folder(folder):
    import timm

    torch.manual_seed(0)
    model = timm.create_model("test_resnet", num_classes=3).eval()
    model.pretrained_cfg |= {"input_size": (3, 32, 32), "crop_pct": 1, "mean": (0.1, 0.4, 0.7)}
    about = {"label_names": CLASSES}
    timm.models.save_for_hf(model, folder, model_config=about, safe_serialization=True)
    transform = timm.data.create_transform(**timm.data.resolve_data_config(model.pretrained_cfg))
    return model(torch.stack([transform(Image.fromarray(image)) for image in IMAGES]))


def transformers_folder(folder):
    import transformers

    torch.manual_seed(0)
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 1, "image_size": 32}
    config = transformers.ViTConfig(
        **sizes, num_hidden_layers=1, initializer_range=0.3, id2label=dict(enumerate(CLASSES))
    )
    model = transformers.ViTForImageClassification(config).eval()
    processor = transformers.ViTImageProcessor(size=32, image_mean=[0.1, 0.4, 0.7])
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return model(**processor(list(IMAGES), return_tensors="pt")).logits


both_libraries = pytest.mark.parametrize("save", [timm_folder, transformers_folder])


@both_libraries
def test_a_folder_answers_as_its_own_library_does(tmp_path, save):
    expected = save(tmp_path).softmax(1).tolist()
    suspect = open_suspect(str(tmp_path))
    for answer, row in zip(answers_of(suspect, IMAGES), expected, strict=True):
        assert answer.scores == pytest.approx(dict(zip(CLASSES, row, strict=True)), rel=1e-4)
    assert len(answers_of(suspect, random_images(2, side=50))) == 2

    weights = tmp_path / "model.safetensors"
    assert open_suspect(str(tmp_path)).name == suspect.name
    save_file({name: each + 1 for name, each in load_file(weights).items()}, weights)
    assert open_suspect(str(tmp_path)).name != suspect.name


@both_libraries
def test_missing_weights_and_pickles_are_refused(tmp_path, save):
    save(tmp_path)
    path = tmp_path / "model.safetensors"
    weights = {name: each.clone() for name, each in load_file(path).items()}
    save_file({name: weights[name] for name in weights if not name.startswith(("fc", "cl"))}, path)
    with pytest.raises(PlainsightError, match=r"(fc|classifier)\."):
        open_suspect(str(tmp_path))
    path.unlink()
    torch.save(weights, tmp_path / "pytorch_model.bin")
    with pytest.raises(PlainsightError, match="safetensors"):
        open_suspect(str(tmp_path))


def test_a_folders_own_code_is_not_run(tmp_path):
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    classes = {"AutoConfig": "own.Config", "AutoModelForImageClassification": "own.Model"}
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "own", "auto_map": classes}))
    with pytest.raises(PlainsightError, match="custom code"):
        open_suspect(str(tmp_path))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("what", "message"),
    [
        ("", "no file or folder"),
        ("missing.onnx", "no file or folder"),
        (".", "holds neither"),
        ("notes.txt", "damaged"),
        ("timm:no_such_model", "no pretrained model"),
        ("http://127.0.0.1:1/m", "needs --protocol"),
    ],
)
def test_what_is_no_suspect(tmp_path, monkeypatch, what, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notes.txt").write_text("hello")
    with pytest.raises(PlainsightError, match=message):
        open_suspect(what)


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    monkeypatch.delitem(sys.modules, "plainsight.audit.suspects.onnx_file", raising=False)
    (tmp_path / "m.onnx").touch()
    with pytest.raises(PlainsightError, match=r"pip install onnxruntime"):
        open_suspect(str(tmp_path / "m.onnx"))


@pytest.mark.parametrize("option", [{"rate": 0}, {"timeout": float("nan")}, {"size": 10**6}])
def test_impossible_options(option):
    with pytest.raises(PlainsightError, match=f"--{next(iter(option))}"):
        SuspectOptions(**option)
