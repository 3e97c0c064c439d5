"""T5."""
from training.networks import NETWORKS, EncoderDecoder


def t5(**sizes: int) -> EncoderDecoder:
    return EncoderDecoder("T5ForConditionalGeneration", decoder_start_token_id=0, **sizes)


NETWORKS["t5-small"] = t5()
NETWORKS["t5-base"] = t5(d_model=768, d_ff=3072, num_layers=12, num_heads=12)
NETWORKS["t5-large"] = t5(d_model=1024, d_ff=4096, num_layers=24, num_heads=16)
