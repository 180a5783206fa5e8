about = 删除某一轮之后的所有轮次
to_turn = 保留到这一轮为止；0 表示一轮都不保留
after-help =
    此后的上下文压缩和设置也会一并删除。当前的权限，以及对保留轮次所做的编辑不受影响。

    示例:
      forge rewind last --to-turn 3
