package apptest

import (
	"fmt"

	"assay/casestudies"
)

// Sample is a quick submission to one kind of run that needs no endpoint.
type Sample struct{ Pages, API, Body string }

// Samples has one entry for each kind, the audit first.
func Samples() []Sample {
	faulty, _ := casestudies.Sample()
	return []Sample{
		{"/protocols", "/v1/protocol-audits", fmt.Sprintf(`{"config": %s}`, faulty)},
		{"/agents", "/v1/certifications", `{"policy": "honest", "scenario": "hostile"}`},
		{"/gallery", "/v1/due-diligence", `{"trace": [{"slot": 1, "mark_usd": 100, "positions": []}]}`},
	}
}
