package event

import (
	"strconv"
	"time"
)

// At is the Value of a time.
func At(t time.Time) Value { return Value(t.UnixMicro()) }

// Time undoes At.
func (v Value) Time() time.Time { return time.UnixMicro(int64(v)) }

// FromMillis reads decimal milliseconds since 1970, as Flume's headers hold a time, or gives Null.
func FromMillis(text []byte) Value {
	n, err := strconv.ParseInt(string(text), 10, 64)
	if err != nil {
		return Null
	}
	return FromUnixMilli(n)
}

// Year10000 is the first second that RFC 3339 cannot write.
const Year10000 = 253402300800

// Dated is a time from the years 1 to 9999, or Null. One beyond them would make readers refuse a whole file.
func (v Value) Dated() Value {
	const year1 = -62135596800
	if v < year1*1e6 || v >= Year10000*1e6 {
		return Null
	}
	return v
}

// FromUnixMilli is the Value of a time from 1970 to 9999, or Null.
func FromUnixMilli(n int64) Value {
	if n < 0 || n >= Year10000*1000 {
		return Null
	}
	return Value(n * 1000)
}
