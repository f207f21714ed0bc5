"""Train a model to add: `accelerate launch train.py --help` lists the settings."""

import sys

from addition_lab.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
