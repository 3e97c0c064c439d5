"""BART and Pegasus."""
from training.networks import NETWORKS, EncoderDecoder

LARGE = dict(
    d_model=1024,
    encoder_attention_heads=16,
    decoder_attention_heads=16,
    encoder_ffn_dim=4096,
    decoder_ffn_dim=4096,
    max_position_embeddings=1024,
)

NETWORKS["bart-large"] = EncoderDecoder(
    "BartForConditionalGeneration", **LARGE, vocab_size=50265, encoder_layers=12, decoder_layers=12
)
NETWORKS["pegasus"] = EncoderDecoder(
    "PegasusForConditionalGeneration",
    **LARGE,
    vocab_size=96103,
    encoder_layers=16,
    decoder_layers=16,
    activation_function="relu",
    attention_dropout=0.1,
    activation_dropout=0.1,
    scale_embedding=True,
    pad_token_id=0,
    eos_token_id=1,
    decoder_start_token_id=0,
    # transformers 3 builds Pegasus from BART's class, and needs these to tell them apart.
    normalize_before=True,
    add_final_layer_norm=True,
    static_position_embeddings=True,
    normalize_embedding=False,
)
