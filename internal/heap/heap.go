// Package heap sets the pace of the garbage collector, for the whole process.
package heap

import (
	"runtime/debug"
	"sync"
)

// CollectSooner keeps garbage from doubling a heap that is mostly counts, marks or buffers, which stay.
var CollectSooner = sync.OnceFunc(func() { debug.SetGCPercent(30) })
