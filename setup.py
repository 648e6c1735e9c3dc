from pathlib import Path

from setuptools import find_packages, setup
from setuptools.command.build_py import build_py

TO_USE_A_MODEL = [
    *("torch", "numpy", "transformers", "tokenizers", "huggingface_hub", "safetensors"),
    "numba>=0.60,<0.69",  # The kernels use its code generator and its cache.
    "llvmlite",
    *("spacy", "icu4py>=1", "regex", "nltk", "pyparsing", "chardet>=7.8", "pyarrow"),
    *("markdown-it-py>=3", "mdit-py-plugins>=0.4"),
    *("filelock", "more-itertools", "requests", "tabulate", "tqdm", "wcwidth", "wrapt"),
]
# AllenNLP 2.10.1 pins a torch that rules out Python 3.11 and current GPUs. So there it is
# installed with --no-deps, and its own needs are listed here. requirements.txt pins them.
ALLENNLP_NEEDS = """
    torchvision>=0.21 cached-path>=1.6 fairscale tensorboardX h5py scikit-learn lmdb termcolor dill
    base58 jsonnet ftfy conllu word2number py-rouge setuptools<81
""".split()  # noqa: SIM905
# On Python 3.10 AllenNLP's own pins work, with these.
CLASSIC = ["allennlp==2.10.1", "numpy<1.24", "pyarrow<15", "click<8.1", "setuptools<70"]


class BuildWithStartup(build_py):
    """Also puts `lt_plugin.pth` at the top of the wheel. `lt_plugin.compat.startup` says why."""

    def run(self) -> None:
        super().run()
        editable_wheel = self.get_finalized_command("install").install_lib
        top = editable_wheel if self.editable_mode else self.build_lib
        self.copy_file("lt_plugin/compat/startup/lt_plugin.pth", top)


setup(
    name="lt_plugin",
    version="0.5.0",
    description="Latent tree learning for AllenNLP: CKY and beam search shift-reduce Tree-LSTMs",
    long_description=Path("README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=[
        *find_packages(include=["lt_plugin*"]),
        "lt_plugin.training_configs",
        "lt_plugin_startup",
    ],
    package_dir={
        "lt_plugin.training_configs": "training_configs",
        "lt_plugin_startup": "lt_plugin/compat/startup",
    },
    package_data={
        "lt_plugin": ["py.typed", "**/*.jinja", "compat/startup/*.pth", "pretrained/*/*"],
        "lt_plugin.training_configs": ["*.jsonnet", "lib/*.libsonnet"],
    },
    cmdclass={"build_py": BuildWithStartup},
    install_requires=[*TO_USE_A_MODEL, "torch>=2.6,<2.15; python_version >= '3.11'"],
    extras_require={
        "train": [
            "jinja2",
            "matplotlib",
            "scipy",
            *(f"{need}; python_version >= '3.11'" for need in ALLENNLP_NEEDS),
            *(f"{need}; python_version < '3.11'" for need in CLASSIC),
        ],
        "test": ["accelerate", "hypothesis", "pandas", "pytest", "pytest-xdist", "selenium"],
    },
    entry_points={
        "console_scripts": ["lt-plugin = lt_plugin.script:main"],
        "spacy_factories": ["lt_plugin = lt_plugin_spacy:make_component"],
    },
)
