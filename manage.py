#!/usr/bin/env python
from forge_site.entry import main

if __name__ == "__main__":
    main()
