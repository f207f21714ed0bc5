"""How a sum is written: answer formats and tokenizers."""

from .vocabularies import DigitTokenizer, NumberTokenizer

__all__ = ["DigitTokenizer", "NumberTokenizer"]
