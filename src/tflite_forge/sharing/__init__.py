"""Shares a compile with other machines. None of this is part of a stage's key."""

from __future__ import annotations

from tflite_forge.config.recipes import BuilderName
from tflite_forge.settings import Settings
from tflite_forge.sharing.bazel import BazelSharing
from tflite_forge.sharing.ccache import CcacheSharing
from tflite_forge.sharing.interface import Sharing


def sharing_for(builder: BuilderName, settings: Settings) -> Sharing:
    return BazelSharing(settings) if builder == "bazel" else CcacheSharing(settings)
