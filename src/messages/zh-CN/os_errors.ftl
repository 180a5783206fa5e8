# The id is the name of a `std::io::ErrorKind`.

NotFound = 文件或目录不存在
PermissionDenied = 没有访问权限
AlreadyExists = 文件已存在
NotADirectory = 路径中有一级不是目录
IsADirectory = 这是目录，不是文件
DirectoryNotEmpty = 目录不为空
ReadOnlyFilesystem = 文件系统是只读的
StorageFull = 磁盘空间不足
QuotaExceeded = 超出磁盘配额
FileTooLarge = 文件过大
ResourceBusy = 文件或设备正被占用
CrossesDevices = 不能跨磁盘移动或链接
TooManyLinks = 链接数过多
InvalidFilename = 文件名无效或过长
InvalidInput = 参数无效
InvalidData = 数据无效
BrokenPipe = 管道已关闭
WouldBlock = 资源暂时不可用
TimedOut = 操作超时
Interrupted = 操作被中断
UnexpectedEof = 文件意外结束
Unsupported = 系统不支持此操作
OutOfMemory = 内存不足
StaleNetworkFileHandle = 网络文件句柄已失效
