CannotCopyStdin = 无法把标准输入复制到临时文件
StdinIsReadOnly = 只有 show、grep、diff、inspect 和 diagnose 能从标准输入读取日志
ArchiveIsReadOnly = { $path } 是导出的压缩包，只有 show、grep、diff、inspect 和 diagnose 能读取
ImportFirstHint = 请先用 `forge import { $quoted_path }` 将其导入为会话，再指定该会话
InvalidGlob = “{ $pattern }”不是有效的通配模式：{ $cause }
NoGlobMatch = 没有与“{ $pattern }”匹配的标题、会话目录或日志
GlobHint = 请写相对于计划文件所在目录的路径，例如 "fixtures/*" 或 "**/*.jsonl"
