from episodes import passing, recorded

from switchfl.render import save_page
from switchfl_benchmark.speed.pictures import render_seconds, replay_figures


def test_the_figures_are_plain_numbers_about_the_real_files(tmp_path):
    figures, recording = replay_figures(passing(), repeats=1), recorded(passing())
    save_page(recording, tmp_path / "page.html")
    assert figures["page_bytes"] == (tmp_path / "page.html").stat().st_size
    assert figures["decisions"] == recording.outcome.decisions
    assert all(
        type(figure) in (int, float) and figure > 0 for figure in [*figures.values(), render_seconds(passing(), 1)]
    )
