"""The entry point that gives spaCy the component `lt_plugin`.

spaCy imports this in every program that uses it, AllenNLP's included. It is a package of its own
so that those programs do not import `lt_plugin`, which registers names with AllenNLP.
"""

from typing import Any, Optional

from spacy.language import Language


@Language.factory("lt_plugin", default_config={"model": None, "device": None, "vectors": True})
def make_component(
    nlp: Language, name: str, model: Any, device: Optional[str], vectors: bool
) -> Any:
    """See `ParserComponent`."""
    from lt_plugin import load
    from lt_plugin.pipeline.spacy.component import ParserComponent

    return ParserComponent(load, nlp.tokenizer, model, device, vectors)
