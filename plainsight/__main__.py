"""`python -m plainsight`: how child runs start the command line."""

from plainsight.cli import main

if __name__ == "__main__":
    main()
