import base64
from dataclasses import replace
from io import BytesIO

import numpy as np
from PIL import Image

from plainsight.photos.marking import Marked, mark_file
from plainsight.photos.opening import Refusal
from plainsight.photos.preview import write_preview
from tests.browser import open_page
from tests.photos.making import pattern, saved, scene, seen

NAMES = ['"><img src=x onerror=alert(1)>.jpg', "=SUM(1+1) {{ 7*7 }} <b>é.jpg"]


def marked_file(folder, name, size=(240, 160)):
    source = saved(folder / name, scene(size=size))
    return mark_file(source, folder / "out" / name, pattern())


def test_the_page_shows_before_and_after_and_names_stay_text(tmp_path):
    large, small = marked_file(tmp_path, NAMES[0], (900, 700)), marked_file(tmp_path, NAMES[1])
    refusal = Refusal(tmp_path / "<script>alert(1)\udcff.gif", "is <i>odd</i>")
    path = tmp_path / "preview.html"
    write_preview(path, [large, Marked(small.source, small.destination)], [refusal])
    assert path.stat().st_mode & 0o777 == 0o600

    with open_page(path, width=400) as page:
        assert page.locator("h3").all_inner_texts() == NAMES
        assert page.locator("#refused td").all_inner_texts() == [
            "<script>alert(1)?.gif",
            "is <i>odd</i>",
        ]
        assert page.locator("script, b, i").count() == 0
        assert f"{large.psnr:.1f} dB" in page.inner_text("#marked")
        assert page.evaluate("document.documentElement.scrollWidth") == 400
        images = page.evaluate("[...document.images].map(image => [image.src, image.width])")

    assert [width for _, width in images[2:4]] == [400, 400]
    shown = [np.asarray(Image.open(BytesIO(base64.b64decode(src[22:])))) for src, _ in images]
    assert 0 < np.abs(shown[2] - shown[3].astype(float)).mean() < 5
    assert np.array_equal(shown[4], seen(small.source))
    assert np.array_equal(shown[5], seen(small.destination))


def test_the_page_does_not_grow_with_the_number_of_files(tmp_path):
    marked = replace(marked_file(tmp_path, "a.jpg"), survival=0.2)
    pages = []
    for count in (300, 10_000):
        write_preview(tmp_path / "p.html", [marked] * count, [Refusal(marked.source, "x")] * count)
        pages.append((tmp_path / "p.html").read_text())
    assert len(pages[1]) < len(pages[0]) + 100
    assert "In 10000 of the marked files, less than half" in pages[1]
