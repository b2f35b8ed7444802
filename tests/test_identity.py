"""Only a policy that was given our channels is taken to read them."""

import dataclasses

import onnx
import pytest
from snow_rl.checkpoint import storage
from snow_rl.checkpoint.export import export
from snow_rl.deploy.export import export_policy
from snow_rl.errors import SnowError
from snow_rl.sensing import identity, layout
from snow_rl.sensing.widen import expand_for_snow, snow_insertions
from snow_rl.warmstart import expand_checkpoint


def test_the_layout_is_still_the_released_one():
    """Released policies read these channels at these scales, so a change needs a migration of their normalisers."""
    assert identity.digest() == identity.FIRST_RELEASE


@pytest.mark.parametrize("change", [{"name": "other"}, {"unit": "mm"}, {"centre": 0.14}, {"scale": 0.12}, None])
def test_any_change_to_a_channel_is_another_layout(change, baseline, monkeypatch):
    ours, (first, second, *rest) = expand_for_snow(baseline), layout.SENSED
    if change:
        first = dataclasses.replace(first, quantity=dataclasses.replace(first.quantity, **change))
    monkeypatch.setitem(layout.ADDED, "state", (first, second, *rest) if change else (second, first, *rest))
    with pytest.raises(SnowError, match="another version"):
        identity.require_layout(ours)


def test_the_identity_survives_saving_and_export(baseline, tmp_path):
    identity.require_layout(baseline)
    storage.save(expand_for_snow(baseline), tmp_path / "wide")
    export_policy(storage.load(tmp_path / "wide"), tmp_path / "wide.onnx")
    export_policy(storage.load(tmp_path / "wide.onnx"), tmp_path / "again.onnx")
    for name in ("wide", "wide.onnx", "again.onnx"):
        assert identity.has_snow_layout(storage.load(tmp_path / name))


def test_the_same_size_does_not_earn_it(baseline, tmp_path):
    stranger = expand_checkpoint(baseline, snow_insertions(baseline))
    export_policy(stranger, tmp_path / "stranger.onnx")
    assert "channels" not in {each.key for each in onnx.load(tmp_path / "stranger.onnx").metadata_props}
    for each in (stranger, storage.load(tmp_path / "stranger.onnx")):
        with pytest.raises(SnowError, match=r"no record.*--assume-layout"):
            identity.require_layout(each)
        identity.require_layout(each, vouched=True)


def test_released_checkpoints_and_exports_are_honoured(baseline, tmp_path):
    wide = expand_checkpoint(baseline, snow_insertions(baseline))
    assert identity.has_snow_layout(dataclasses.replace(wide, manifest={"layout": "snow"}))
    names = layout.actor_channel_names()
    export(wide, tmp_path / "released.onnx", metadata={"channels": ",".join(names)})
    export(wide, tmp_path / "reordered.onnx", metadata={"channels": ",".join(names[::-1])})
    assert identity.has_snow_layout(storage.load(tmp_path / "released.onnx"))
    assert not identity.has_snow_layout(storage.load(tmp_path / "reordered.onnx"))
