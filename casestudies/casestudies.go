// Package casestudies holds the curated audits, the sandbox chain that they run on,
// and the sample contracts that the form offers.
package casestudies
