package sqlite

import "golang.org/x/sys/windows"

func getDiskSpace(directory string) (diskSpace, error) {
	path, err := windows.UTF16PtrFromString(directory)
	if err != nil {
		return diskSpace{}, err
	}
	var freeBytes, totalBytes uint64
	err = windows.GetDiskFreeSpaceEx(path, &freeBytes, &totalBytes, nil)
	return diskSpace{totalBytes: int64(totalBytes), freeBytes: int64(freeBytes)}, err
}
