"""How a suite names its score: `default`, `ecml2026`, or a mapping of the parameters that differ from the default."""

from typing import Annotated, Any

from pydantic import PlainSerializer, PlainValidator

from switchfl.scenario import DEFAULT_SCORE, ECML_2026, Score, checked_score

from ..errors import no_such

NAMED_SCORES = {"default": DEFAULT_SCORE, "flatland": DEFAULT_SCORE, "ecml2026": ECML_2026}


def read_score(given: Any) -> Score:
    if isinstance(given, dict):
        if unknown := given.keys() - set(Score._fields):
            raise no_such("parameter of the score named", min(map(str, unknown)), Score._fields, ValueError)
        given = Score(**given)
    if isinstance(given, Score):
        return checked_score(given)
    if not isinstance(given, str) or given not in NAMED_SCORES:
        raise no_such("score", given, ["default", "ecml2026", "or give a mapping of parameters"], ValueError)
    return NAMED_SCORES[given]


def write_score(score: Score) -> str | dict[str, float]:
    return next((name for name, named in NAMED_SCORES.items() if named == score), None) or score._asdict()


ScoreField = Annotated[Score, PlainValidator(read_score), PlainSerializer(write_score)]
