"""`python -m wearline`."""

from wearline.cli import main

main()
