"""`python -m phonetrait`, for when the command is not on the PATH."""

from phonetrait.cli.main import main

if __name__ == "__main__":
    main()
