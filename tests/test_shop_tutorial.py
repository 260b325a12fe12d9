import re
import shlex
from pathlib import Path

from helpers import ROOT, board

PAGE = (ROOT / "docs/shop.md").read_text("utf-8")


def blocks(language):
    return "".join(re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL))


def test_the_shops_log_reaches_a_board_with_a_cut_in_time(cli):
    exec(blocks("python"), {})
    Path("shop.yaml").write_text(blocks("yaml"))
    for line in blocks("console").splitlines():
        result = cli(*shlex.split(line.removeprefix("$ bench")))
        assert result.status == 0, result.err

    scores = board(Path("results/shop"))["ndcg@10"]
    assert scores["sasrec"] > 1.3 * scores["ease"]
    assert scores["ease"] > scores["pop"]
    text = Path("results/shop/leaderboard.md").read_text("utf-8")
    assert "the test starts at 2025-06-01, and validation at 2025-05-01" in text
    assert "only purchase can be a target" in text
