"""installed.py SITE: prints each distribution there, with its version and files, as JSON."""

import csv
import json
import os
import sys

site = sys.argv[1]
found = []
for entry in sorted(os.listdir(site)) if os.path.isdir(site) else []:
    stem, suffix = os.path.splitext(entry)
    if suffix in (".dist-info", ".egg-info") and "-" in stem:
        files = [entry]
        record = os.path.join(site, entry, "RECORD")
        if os.path.exists(record):
            with open(record) as rows:
                files += [row[0] for row in csv.reader(rows) if row]
        name, version = stem.split("-")[:2]
        found.append({"name": name, "version": version, "files": files})
json.dump(found, sys.stdout)
