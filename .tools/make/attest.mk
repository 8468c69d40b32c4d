# Attestation and evidence bundles.

FIXTURES += $(call npm,eas)
