about = 在消息文本中查找
pattern = 正则表达式
fixed_strings = 把 PATTERN 当作普通文本
ignore_case = 忽略大小写
after-help =
    输出每个块中的第一处匹配，前面是该块的 SESSION 和 BLOCK 地址。

    示例:
      forge grep -F '2 + 2'
      forge grep -i 'todo|待办' last --kind prompt
