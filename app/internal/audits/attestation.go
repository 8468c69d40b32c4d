package audits

import (
	"github.com/a-h/templ"

	"assay/app/internal/settings"
	"assay/app/internal/web"
	"assay/views"
)

// withAttestation has a kind's reports attested where a key is set, and linked wherever they were.
func withAttestation(s settings.Attester, kind web.Kind) (web.Kind, error) {
	eas, err := s.EAS()
	if eas != nil {
		kind.Attest = eas.Attest
	}
	report, routes := kind.Report, kind.Routes
	kind.Report = func(view views.Run, stored web.Stored) (templ.Component, error) {
		view.Attestation, view.Attestable = views.Attestation(stored.Attestation), eas != nil
		return report(view, stored)
	}
	kind.Routes = func(section *web.Section) {
		routes(section)
		section.AttestRoutes()
	}
	return kind, err
}
