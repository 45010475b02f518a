package report

import "fmt"

// Iceberg is the publishing of a source's tables.
type Iceberg struct {
	Location string `json:"location"`
	// Tag is that of the last complete cut, and BehindSeconds how long ago that last had all that the replica had.
	Tag           string  `json:"tag,omitempty"`
	BehindSeconds float64 `json:"behind_seconds"`
	Error         string  `json:"error,omitempty"`
	// Tables counts those in each state. The others count since the start.
	Tables       map[string]int `json:"tables"`
	Cuts         int64          `json:"cuts"`
	Failures     int64          `json:"failures"`
	WrittenBytes int64          `json:"written_bytes"`
}

func (i *Iceberg) diagnose(database string, add func(Problem)) {
	switch {
	case i == nil:
	case i.Error != "":
		add(Problem{false, "The Iceberg tables of " + database + " are not being updated", i.Error,
			"See that " + i.Location + " can be reached and written. Pilaster keeps trying, and the last complete cut stays readable."})
	case i.Tables["failed"] > 0:
		add(Problem{false, "The newest Iceberg cut of " + database + " lacks some tables", fmt.Sprintf("%d could not be published", i.Tables["failed"]),
			"The view pilaster.iceberg gives the reason for each."})
	}
}
