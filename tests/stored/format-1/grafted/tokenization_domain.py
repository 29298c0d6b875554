"""The class from domain-tokenizers if that is installed, else the stock class, which gives the same ids."""

try:
    from domain_tokenizers import adapters_by_name

    GraftedTokenizer = adapters_by_name()["GraftedTokenizer"]
except (ImportError, KeyError):
    from transformers import PreTrainedTokenizerFast

    class GraftedTokenizer(PreTrainedTokenizerFast):
        pass
