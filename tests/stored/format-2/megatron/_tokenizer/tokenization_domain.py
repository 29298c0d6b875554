"""The class from domain-tokenizers if that is installed, else the stock class, which gives the same ids."""

try:
    from domain_tokenizers import adapters_by_name

    DnaTokenizer = adapters_by_name()["DnaTokenizer"]
except (ImportError, KeyError):
    from transformers import PreTrainedTokenizerFast

    class DnaTokenizer(PreTrainedTokenizerFast):
        pass
