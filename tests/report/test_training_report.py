import base64
import html
import re
from dataclasses import replace

import pytest

from jaxdx import report
from jaxdx.report.page import percent


class Page:
    def __init__(self, source):
        self.source = source
        self.headings = re.findall("<h2>(.*?)</h2>", source)
        self.text = " ".join(html.unescape(re.sub("<[^>]*>", " ", source.split("<body>")[1])).split())
        embedded = re.findall(r'<img src="data:image/svg\+xml;base64,(.*?)" alt="(.*?)"', source)
        self.pictures = {alt: html.unescape(base64.b64decode(data).decode()) for data, alt in embedded}


@pytest.fixture
def page_of(tmp_path):
    def write(result):
        report.write_training_report(result, tmp_path / "report.html")
        return Page((tmp_path / "report.html").read_text(encoding="utf-8"))

    return write


def test_the_verdict_comes_first_and_nothing_is_fetched(page_of, make_training_result):
    page = page_of(make_training_result())
    assert page.headings == [
        "Verdict",
        "Data and split",
        "Learning curves",
        "Confusion matrices",
        "Features (t-SNE)",
        "Settings",
    ]
    assert "diagnose 75.0% of held-out windows right 3 of 4 recordings right" in page.text
    assert "learned from 100% of held-out windows right" in page.text
    assert "20 windows of 1 s (12 without overlap: too few for a firm score). Split in time." in page.text
    assert "normal 2 12000 1200 5.00 6.00" in page.text
    assert "normal 2 12000 unknown 5.00 6.00" in page.text
    assert "0.wav normal outer 90.0% steady" in page.text
    assert page.source.count('class="wrong"') == 1
    assert "learning rate 0.003 mu rises between these shares of the run 0.3, 0.6" in page.text
    assert len(page.pictures) == len(re.findall("src=|href=|url\\(|@import", page.source)) == 5


def test_an_unlabelled_target_gets_verdicts_and_any_label_stays_text(page_of, make_training_result):
    classes = ("<script>", "$x$", "_a", "内圈故障")
    page = page_of(make_training_result(classes, target="unlabelled"))
    assert (
        "diagnose $x$ : 2 recordings _a : 1 recording 内圈故障 : 1 recording No labels, so no score"
        in page.text
    )
    assert "<script" not in page.source
    assert "Confusion matrix of the target" not in page.pictures
    for name in classes:
        assert name in page.text
        assert f">{name}</text>" in page.pictures["Confusion matrix of the source"]


def test_without_a_target_and_with_few_windows(page_of, make_training_result):
    result = make_training_result(target=None, windows=1)
    predictions = result.domains["source"].predictions
    predictions[0] = replace(predictions[0], notes=("check the sensor",))
    page = page_of(result)
    assert "This score holds for the conditions of training" in page.text
    assert "1 source recording: check the sensor." in page.text
    assert list(page.pictures) == ["Loss and accuracy by epoch", "Confusion matrix of the source"]


def test_with_nothing_held_out_there_is_no_score(page_of, make_training_result):
    page = page_of(make_training_result(held_out=False))
    assert page.text.count("No score: nothing was held out") == 2
    assert "%" not in page.text
    assert page.headings == ["Verdict", "Data and split", "Learning curves", "Settings"]


def test_many_classes_and_recordings_stay_a_small_page(page_of, make_training_result):
    classes = tuple(f"class {number}" for number in range(50))
    page = page_of(make_training_result(classes, recordings=1000))
    assert "999 of 1000 recordings right" in page.text
    assert "999.wav class 49 class 49" in page.text
    assert "20 of 1000 recordings" in page.pictures["The verdict along each target recording"]
    assert len(page.source) < 2_000_000


def test_only_a_perfect_score_reads_as_perfect():
    assert [percent(each) for each in (0, 0.99996, 1)] == ["0.0%", "99.9%", "100%"]
