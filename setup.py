from pathlib import Path

from setuptools import find_packages, setup

# AllenNLP 2.10.1 pins a torch that rules out Python 3.11 and current GPUs. So there it is
# installed with --no-deps, and its own needs are listed here. requirements.txt pins them.
ALLENNLP_NEEDS = """
    torch>=2.6,<2.15 torchvision>=0.21 transformers>=4.40,<4.50 cached-path>=1.6 spacy fairscale
    nltk tensorboardX h5py scikit-learn lmdb termcolor dill base58 jsonnet
    ftfy conllu word2number py-rouge setuptools<81
""".split()  # noqa: SIM905
# On Python 3.10 AllenNLP's own pins work, with these.
CLASSIC = ["allennlp==2.10.1", "numpy<1.24", "pyarrow<15", "click<8.1", "setuptools<70"]

setup(
    name="lt_plugin",
    version="0.3.0",
    description="Latent tree learning for AllenNLP: CKY and beam search shift-reduce Tree-LSTMs",
    long_description=Path("README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=[*find_packages(include=["lt_plugin*"]), "lt_plugin.training_configs"],
    package_dir={"lt_plugin.training_configs": "training_configs"},
    package_data={
        "lt_plugin": ["py.typed"],
        "lt_plugin.study": ["*.jinja", "*/*.jinja"],
        "lt_plugin.training_configs": ["*.jsonnet", "lib/*.libsonnet"],
    },
    install_requires=[
        *("chardet>=7.8", "filelock", "jinja2", "matplotlib", "more-itertools"),
        *("pyarrow", "requests", "tenacity>=8.3", "wcwidth"),
        *("huggingface_hub", "safetensors", "tqdm", "wrapt"),
        "numba>=0.60,<0.69",  # The kernels use its code generator and its cache.
        *(f"{need}; python_version >= '3.11'" for need in ALLENNLP_NEEDS),
        *(f"{need}; python_version < '3.11'" for need in CLASSIC),
    ],
    extras_require={"test": ["hypothesis", "pandas", "pytest", "pytest-xdist", "selenium"]},
    entry_points={
        "console_scripts": ["lt-plugin = lt_plugin.script:main"],
        "spacy_factories": ["lt_plugin = lt_plugin_spacy:make_component"],
    },
)
