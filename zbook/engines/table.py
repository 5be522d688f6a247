"""The declarations of the engines. Planning reads them, so they load no model."""

from zbook.engines.kokoro import spec as kokoro
from zbook.engines.mlx_audio import spec as mlx_audio
from zbook.engines.piper import spec as piper
from zbook.engines.server import spec as server
from zbook.engines.zonos2 import spec as zonos2

SPECS = {**zonos2.SPECS, **server.SPECS, **piper.SPECS, **kokoro.SPECS, **mlx_audio.SPECS}
