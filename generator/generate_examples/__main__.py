"""Makes `python -m generate_examples` work."""

from .cli import main

raise SystemExit(main())
