"""The declarations of the engines. Planning reads them, so they load no model."""

from zbook.engines.specs import piper, zonos2

SPECS = {**zonos2.SPECS, **piper.SPECS}
