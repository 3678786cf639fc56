// The global uPlot comes from a classic script before ours. It is missing if that was to come from
// a CDN and did not.
import "uplot";
