release: bin/assay migrate
web: bin/assay serve --no-worker
worker: bin/assay worker
