package run

import "slices"

// CheckStatus is how one check of a bundle ended.
type CheckStatus string

// A check that could not be made is neither held nor failed.
const (
	CheckHeld    CheckStatus = "held"
	CheckFailed  CheckStatus = "failed"
	CheckNotMade CheckStatus = "not-made"
)

// Check is one claim about a bundle, and what became of it.
type Check struct {
	Name   string      `json:"name"`
	Status CheckStatus `json:"status"`
	Detail string      `json:"detail"`
}

// Verification lists the checks of one bundle, in the order in which they were made.
type Verification []Check

// Held reports whether something was checked and nothing failed.
func (v Verification) Held() bool {
	has := func(status CheckStatus) bool {
		return slices.ContainsFunc(v, func(c Check) bool { return c.Status == status })
	}
	return has(CheckHeld) && !has(CheckFailed)
}
