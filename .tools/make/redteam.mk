# The search that the site shows. It is seeded, so this rewrites the same bytes until a rule changes.

GENERATED += redteam
.PHONY: redteam
redteam: | has-go
	mkdir -p .cache && go run ./app/cmd/assay redteam --json > .cache/redteam.json
	mv .cache/redteam.json engine/certify/redteam.json
