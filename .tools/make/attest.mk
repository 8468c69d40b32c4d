# Attestation and evidence bundles.

FIXTURES += $(call npm,eas)

.PHONY: bundles

# The studies' evidence holds other people's bytecode, so it is built and never committed.
bundles: build
	for study in $(patsubst casestudies/%/config.json,%,$(wildcard casestudies/*/config.json)); do \
		bin/assay run --config casestudies/$$study/config.json --out dist/bundles/$$study >/dev/null && \
		bin/assay verify dist/bundles/$$study/bundle.tar.gz || exit; \
	done
