package main

func Example() {
	main()
	// Output:
	// 60 writes compacted to map[0:57 1:58 2:59]
}
