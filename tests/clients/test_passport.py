"""sozograph loads our passports, and we read what it saves."""

import json
from collections.abc import Callable

import pytest
from sozograph import Passport

CLAIMS = {
    "2024-01-05T09:00:00Z": [{"key": "lives_in", "value": "Porto"}, {"key": "tone", "value": "direct"}],
    "2025-03-01T18:30:00+01:00": [{"key": "lives_in", "value": "Graz"}, {"key": "works_at", "value": "Veltrix"}],
    "2025-03-02T08:00:00.250Z": [
        {"key": "shoe_size", "value": 38},
        {"key": "likes", "value": "crème brûlée"},
        {"key": "likes", "value": "ramen"},
        {"key": "open_loop", "value": "register the new address"},
        {"key": "ran", "value": "a half marathon", "kind": "event", "from": "2025-02-23"},
        {"about": "Juniper", "about_type": "animal", "key": "breed", "value": "collie"},
    ],
}


@pytest.fixture
def written(beliefd: Callable[..., str]) -> str:
    records = [{"subject": "u1", "time": time, "text": "Notes.", "claims": claims} for time, claims in CLAIMS.items()]
    beliefd("ingest", "-", stdin="\n".join(map(json.dumps, records)))
    return beliefd("passport", "u1", "--json", "--as-of", "2025-03-10T00:00:00Z")


def test_sozograph_finds_each_belief_where_it_expects_it(written: str) -> None:
    passport = Passport.from_json(written)
    facts = {fact.key: fact.value for fact in passport.facts}
    assert passport.user_key == "u1"
    assert (facts["lives_in"], facts["works_at"], facts["shoe_size"]) == ("Graz", "Veltrix", 38)
    assert ("tone", "direct") in [(pref.key, pref.value) for pref in passport.prefs]
    assert [(change.old, change.new) for change in passport.contradictions] == [("Porto", "Graz")]
    assert [loop.item for loop in passport.open_loops] == ["register the new address"]
    assert {"Veltrix", "Juniper"} <= {entity.name for entity in passport.entities}
    assert {fact.source for fact in passport.facts} <= {source.id for source in passport.sources}
    assert "_unknown" not in passport.meta
    assert all(words in passport.context() for words in ["Graz", "crème brûlée", "ramen", "half marathon"])


def test_a_passport_that_sozograph_saved_again_renders(beliefd: Callable[..., str], written: str, tmp_path) -> None:
    Passport.from_json(written).save(tmp_path / "saved.json")
    briefing = beliefd("render", "saved.json")
    assert all(words in briefing for words in ["Graz", "Veltrix", "register the new address"])
