"""`python -m plainsight`, the same as the `plainsight` script."""

from plainsight.cli import main

if __name__ == "__main__":
    main()
