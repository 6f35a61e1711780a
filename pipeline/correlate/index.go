package correlate

// An index finds the row of a key. It is a hash table with linear probing.
//
// A Go map would hash a key again to insert and to delete it, all on the stage's
// goroutine. Here the source hashes it once, and eight bytes an entry keep a
// million keys within a processor's cache.
type index[K comparable] struct {
	buckets []bucket // a power of two, at most half of them in use
	keys    []hashed[K]
}

type hashed[K comparable] struct {
	key  K
	hash uint32
}

type bucket struct {
	hash       uint32
	rowPlusOne int32 // zero in an empty bucket
}

func newIndex[K comparable]() index[K] { return index[K]{buckets: make([]bucket, 8)} }

func (x *index[K]) mask() uint32 { return uint32(len(x.buckets) - 1) }

// extend adds a row, which has no key yet.
func (x *index[K]) extend() {
	x.keys = append(x.keys, hashed[K]{})
	if len(x.keys) <= len(x.buckets)/2 {
		return
	}
	old := x.buckets
	x.buckets = make([]bucket, 2*len(old))
	for _, b := range old {
		if b.rowPlusOne != 0 {
			x.place(b)
		}
	}
}

// find returns none if no row has the key.
func (x *index[K]) find(k hashed[K]) int {
	for i := k.hash & x.mask(); x.buckets[i].rowPlusOne != 0; i = (i + 1) & x.mask() {
		if b := x.buckets[i]; b.hash == k.hash && x.keys[b.rowPlusOne-1].key == k.key {
			return int(b.rowPlusOne - 1)
		}
	}
	return none
}

// findByHash is find without a look at the keys, and so now and then wrong.
func (x *index[K]) findByHash(hash uint32) int {
	i := hash & x.mask()
	for x.buckets[i].rowPlusOne != 0 && x.buckets[i].hash != hash {
		i = (i + 1) & x.mask()
	}
	return int(x.buckets[i].rowPlusOne - 1)
}

func (x *index[K]) insert(k hashed[K], row int) {
	x.keys[row] = k
	x.place(bucket{k.hash, int32(row + 1)})
}

func (x *index[K]) place(b bucket) {
	i := b.hash & x.mask()
	for x.buckets[i].rowPlusOne != 0 {
		i = (i + 1) & x.mask()
	}
	x.buckets[i] = b
}

// remove closes the hole with each later bucket whose search passes through it.
func (x *index[K]) remove(row int) {
	mask := x.mask()
	hole := x.keys[row].hash & mask
	for int(x.buckets[hole].rowPlusOne) != row+1 {
		hole = (hole + 1) & mask
	}
	for i := (hole + 1) & mask; x.buckets[i].rowPlusOne != 0; i = (i + 1) & mask {
		if (i-x.buckets[i].hash)&mask >= (i-hole)&mask {
			x.buckets[hole], hole = x.buckets[i], i
		}
	}
	x.buckets[hole], x.keys[row] = bucket{}, hashed[K]{}
}
