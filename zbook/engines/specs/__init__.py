"""The declarations of the engines. Planning reads them, so they load no model."""

from zbook.engines.specs import kokoro, mlx_audio, piper, server, zonos2

SPECS = {**zonos2.SPECS, **server.SPECS, **piper.SPECS, **kokoro.SPECS, **mlx_audio.SPECS}
