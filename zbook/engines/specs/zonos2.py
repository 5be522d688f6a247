from zbook.engines.specs.spec import Spec

SPEAKING_OPTIONS = ("speaking_rate", "expressive", "clean_background", "sampling", "max_new_tokens")

SPECS = {
    "zonos2": Spec(
        "zbook.engines.zonos2.engine",
        rate=44100,
        options=(*SPEAKING_OPTIONS, "quant", "model_dir", "batch", "exact"),
        voice=None,
    )
}
